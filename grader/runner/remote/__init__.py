"""Let a test use objects that stay in the guest, and let the guest call the test's functions."""
