"""Models made elsewhere, each behind one short file that can be copied and changed."""
