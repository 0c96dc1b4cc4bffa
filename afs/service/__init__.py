"""What the app does for its visitors, with no page in it: their files, their turns, and the limits on both."""
