"""DeepSeek Harness: the only place that knows its protocol."""
