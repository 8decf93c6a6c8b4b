"""`switchboard chat`: a channel inside the gateway, and the client that talks to it."""
