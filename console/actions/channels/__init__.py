"""How what an action wants gets to a client. Nothing above this package knows a screen, a key or a hook."""
