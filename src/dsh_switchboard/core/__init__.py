"""The way of a message, written once for every platform."""
