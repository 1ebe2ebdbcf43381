"""Python values that pass between judge and guest: how they are sent, compared and shown."""
