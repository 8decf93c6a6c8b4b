"""Switchboard: one gateway that puts a DeepSeek Harness agent into your chats."""

__version__ = "0.1.0"
