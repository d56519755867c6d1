"""From records and files, as users have them, to baskets."""
