"""The tools of the restricted modes. Each acts on the calling conversation, and takes no chat's name."""
