"""How well, and how fast, `causes` names the cause of an incident."""
