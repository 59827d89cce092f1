"""Reading a corpus: recordings, their transcripts and their speakers."""
