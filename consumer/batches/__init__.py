"""Records in flat columns: what decoders and file readers make, and what every stage passes on."""
