-- How each scenario of a run fared. A run keeps only some of its episodes, and all of these.
CREATE TABLE scenario_results (
    run_id TEXT NOT NULL REFERENCES runs,
    name TEXT NOT NULL,
    -- Tells apart generated scenarios that have one name. Empty for those that are written.
    digest TEXT NOT NULL,
    passed INTEGER NOT NULL,
    total INTEGER NOT NULL,
    PRIMARY KEY (run_id, name)
) STRICT, WITHOUT ROWID;

-- From the runs that kept every episode. What a generated one held is not known, so it pairs with none.
INSERT INTO scenario_results
SELECT
    runs.id,
    json_extract(record, '$.name'),
    iif(json_extract(summary, '$.suite') = 'public', runs.id, ''),
    sum(json_extract(record, '$.passed')),
    count(*)
FROM runs JOIN episodes ON episodes.run_id = runs.id
WHERE runs.id IN (
    SELECT id FROM runs AS whole
    WHERE json_extract(summary, '$.total') * json_extract(summary, '$.trials')
        = (SELECT count(*) FROM episodes WHERE run_id = whole.id)
)
GROUP BY 1, 2;

CREATE TRIGGER scenario_results_are_not_changed BEFORE UPDATE ON scenario_results
BEGIN SELECT RAISE(ABORT, 'results are append-only'); END;
CREATE TRIGGER scenario_results_are_not_deleted BEFORE DELETE ON scenario_results
BEGIN SELECT RAISE(ABORT, 'results are append-only'); END;
CREATE TRIGGER scenario_results_are_not_replaced BEFORE INSERT ON scenario_results
WHEN EXISTS (SELECT 1 FROM scenario_results WHERE run_id = NEW.run_id AND name = NEW.name)
BEGIN SELECT RAISE(ABORT, 'results are append-only'); END;

-- A fall is "stage/cause". Where the cause tells the stage, it is filed there.
WITH causes (cause, stage) AS (
    VALUES
        ('the fault is gone', 'reproduction'),
        ('its test shows no fault', 'reproduction'),
        ('the model wrote no test that shows it', 'reproduction'),
        ('the patch failed at applies', 'construction'),
        ('a probe failed', 'canary'),
        ('too little evidence, after downtime', 'canary')
    UNION ALL
    SELECT 'the patch failed at ' || value, value FROM json_each('[
        "construction", "scope", "syntax", "targeted-test", "production-guards",
        "baseline-contrast", "comparative", "adversarial"
    ]')
)
UPDATE items SET record = json_set(record, '$.fell', stage || '/' || cause)
FROM causes WHERE json_extract(record, '$.fell') GLOB '*/' || cause;

DELETE FROM tallies WHERE kind = 'fell';
INSERT INTO tallies
SELECT 'fell', json_extract(record, '$.fell') AS fall, count(*)
FROM items WHERE fall IS NOT NULL GROUP BY fall;
