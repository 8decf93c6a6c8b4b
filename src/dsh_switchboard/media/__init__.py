"""Files, pictures and voice, whichever platform they came from."""
