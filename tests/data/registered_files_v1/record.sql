CREATE TABLE skipstone_registered_files_v1 (table_id BIGINT NOT NULL, begin_snapshot BIGINT NOT NULL, path VARCHAR NOT NULL, footer_hash BIGINT NOT NULL, row_id_start BIGINT NOT NULL);
INSERT INTO "skipstone_registered_files_v1" VALUES(1,1,'FOLDER/part.parquet',-2269923134130248566,0);
