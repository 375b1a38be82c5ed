"""What each command does, without parsing or printing."""
