"""QQ Agent Mail, through its makers' `agently-cli`, which keeps the credentials itself."""
