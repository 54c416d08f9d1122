embedding: text-embedding-3-small
