-- Schema version 2, with one simulated rater. The study's key is afs-sample.
BEGIN TRANSACTION;
CREATE TABLE afs_loads (
	study TEXT NOT NULL,
	counts JSON NOT NULL,
	settled DOUBLE NOT NULL,
	PRIMARY KEY (study),
	FOREIGN KEY(study) REFERENCES afs_studies (id) ON DELETE CASCADE
);
INSERT INTO "afs_loads" VALUES('j6gjffzxg5','[[1, 1], [0, 1]]',1.79889162863029813772e+09);
CREATE TABLE afs_raters (
	id TEXT NOT NULL,
	study TEXT NOT NULL,
	token_hash TEXT NOT NULL,
	code TEXT NOT NULL,
	started DOUBLE NOT NULL,
	"plan" JSON NOT NULL,
	answered INTEGER NOT NULL,
	PRIMARY KEY (id),
	FOREIGN KEY(study) REFERENCES afs_studies (id) ON DELETE CASCADE,
	UNIQUE (token_hash),
	UNIQUE (code)
);
INSERT INTO "afs_raters" VALUES('r-rdtvtbxj','j6gjffzxg5','8bb4ec4b3b353531963a8581af25e0bf99b74adc0a4bb7edeb7767eca6f4e958','DY5T9-GUVRJ',1.79889282863029813762e+09,'[{"kind": "warm-up", "stimulus": 1, "scene": 0}, {"kind": "warm-up", "stimulus": 0, "scene": 0}, {"kind": "test", "stimulus": 1, "scene": 0}, {"kind": "check", "stimulus": 1, "scene": 0, "asked": 2}, {"kind": "test", "stimulus": 0, "scene": 0}, {"kind": "repeat", "stimulus": 1, "scene": 0}]',6);
CREATE TABLE afs_schema (
	version INTEGER NOT NULL,
	PRIMARY KEY (version)
);
INSERT INTO "afs_schema" VALUES(2);
CREATE TABLE afs_studies (
	id TEXT NOT NULL,
	key_hash TEXT NOT NULL,
	is_open BOOLEAN NOT NULL,
	design JSON NOT NULL,
	PRIMARY KEY (id),
	UNIQUE (key_hash)
);
INSERT INTO "afs_studies" VALUES('j6gjffzxg5','f5121a22d796613a65f577560599021a5e3b5cdd5f5e86a2ec26fb24885d4fd6',1,'{"title": "Format sample", "contact": "", "consent": {"statement": "Everyone shown is an adult who agreed to this use of their face.", "date": "2027-01-02"}, "scenes": [{"name": "scene1", "source": "8ede296d276286e9.jpg", "target": "7dd93999c3f138f8.png", "seconds": 0.0}], "stimuli": [{"scene": 0, "method": "warp", "file": "2a656b4740564731.png", "measures": {"ssim": 1.0}}, {"scene": 0, "method": "hidden reference", "file": "7dd93999c3f138f8.png", "measures": {}}], "created": 1798892768.6302981, "origin": ["sample"]}');
CREATE TABLE afs_votes (
	rater TEXT NOT NULL,
	position INTEGER NOT NULL,
	scores JSON NOT NULL,
	seconds DOUBLE NOT NULL,
	comment TEXT NOT NULL,
	PRIMARY KEY (rater, position),
	FOREIGN KEY(rater) REFERENCES afs_raters (id) ON DELETE CASCADE
);
INSERT INTO "afs_votes" VALUES('r-rdtvtbxj',0,'{"identity": 0, "attributes": 5, "occlusion": 5, "details": 5, "fidelity": 5}',0.0,'');
INSERT INTO "afs_votes" VALUES('r-rdtvtbxj',1,'{"identity": 3, "attributes": 3, "occlusion": 3, "details": 3, "fidelity": 3}',0.0,'');
INSERT INTO "afs_votes" VALUES('r-rdtvtbxj',2,'{"identity": 0, "attributes": 5, "occlusion": 5, "details": 5, "fidelity": 5}',0.0,'');
INSERT INTO "afs_votes" VALUES('r-rdtvtbxj',3,'{"identity": 2, "attributes": 2, "occlusion": 2, "details": 2, "fidelity": 2}',0.0,'');
INSERT INTO "afs_votes" VALUES('r-rdtvtbxj',4,'{"identity": 3, "attributes": 3, "occlusion": 3, "details": 3, "fidelity": 3}',0.0,'');
INSERT INTO "afs_votes" VALUES('r-rdtvtbxj',5,'{"identity": 0, "attributes": 5, "occlusion": 5, "details": 5, "fidelity": 5}',0.0,'');
CREATE INDEX ix_afs_raters_study ON afs_raters (study);
CREATE INDEX afs_raters_by_start ON afs_raters (study, started);
COMMIT;
