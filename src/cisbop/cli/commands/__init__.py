"""One module a command. Each has an `app` whose commands join the main one."""
