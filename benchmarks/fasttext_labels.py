"""fastText's side of `benchmarks.labelling`. It runs in fastText's own environment.

`train MODEL FILE` fits a classifier of fastText's default size. `label MODEL FOLDER OUT` does what
`topoglot label` does, with the same libraries for JSON and gzip, and prints the CPU seconds that
prediction alone took.
"""

import sys
import time
from pathlib import Path

import fasttext
import orjson
import xopen


def label(model, folder, out):
    predicting = 0.0
    for path in sorted(folder.iterdir()):
        with xopen.xopen(path, "rb", threads=0) as file:
            rows = [orjson.loads(line) for line in file]
        texts = [row["text"].replace("\n", " ").lower() for row in rows]
        start = time.process_time()
        labels, _ = model.predict(texts)
        predicting += time.process_time() - start
        with xopen.xopen(out / path.name, "wb", compresslevel=1, threads=0) as file:
            for row, found in zip(rows, labels, strict=True):
                file.write(orjson.dumps(row | {"domain": found[0]}) + b"\n")
    print(predicting)


if __name__ == "__main__":
    step, model_file, *paths = sys.argv[1:]
    if step == "train":
        fasttext.train_supervised(paths[0], thread=1, epoch=1, verbose=0).save_model(model_file)
    else:
        label(fasttext.load_model(model_file), *map(Path, paths))
