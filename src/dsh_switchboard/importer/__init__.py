"""Move in from the old bridges. A reader turns one's files into a `Bridge`, and `move` writes that here."""
