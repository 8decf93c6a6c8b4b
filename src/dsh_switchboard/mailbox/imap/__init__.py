"""Any mailbox, through IMAP and SMTP. Both libraries block, so they run in threads."""
