"""The shared vocabulary: plain data that every floor may use."""
