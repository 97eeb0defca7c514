-- What each record means, as 384 signed bytes. `number` only grows, so a server can load just the new rows.
CREATE TABLE vectors (number INTEGER PRIMARY KEY AUTOINCREMENT, record INTEGER NOT NULL UNIQUE, project INTEGER NOT NULL, vector BLOB NOT NULL);

-- Tells a server that holds the vectors in memory to load them again.
CREATE TABLE vector_removals (count INTEGER NOT NULL);
INSERT INTO vector_removals VALUES (0);
CREATE TRIGGER count_vector_removal AFTER DELETE ON vectors BEGIN UPDATE vector_removals SET count = count + 1; END;
