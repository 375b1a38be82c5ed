"""One file for each command: its flags, its call and what it prints."""
