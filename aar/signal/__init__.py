"""The front end: from audio to chunks, with their segments and features."""
