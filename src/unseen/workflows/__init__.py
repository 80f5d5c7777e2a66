"""What each command does with its files, callable without click."""
