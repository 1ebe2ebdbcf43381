"""Everything that talks to pytest: the plugin, and a session that stays open for a whole class."""
