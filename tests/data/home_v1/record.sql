-- Makes a SQLite catalog look like a copy of one in PostgreSQL.
UPDATE ducklake_metadata SET "value" = '/nonexistent/data/' WHERE "key" = 'data_path';
INSERT INTO ducklake_metadata VALUES ('skipstone_home_v1', '1 4611c7a912d33a2d postgres:16384:16385', NULL, NULL);
