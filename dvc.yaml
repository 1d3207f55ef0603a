# See docs/dvc.md. The settings are in params.yaml, and the files to read in datasets.yaml.
vars:
- datasets.yaml

stages:
  preprocess:
    cmd: >-
      python .dvc/vectorduel data tokenize "${pretraining}" --without "${compared}"
      --config params.yaml --out results/tokens.txt
    deps:
    - ${pretraining}
    - ${compared}
    - src/vectorduel/cli/stage.py
    - src/vectorduel/data
    - src/vectorduel/features/text
    params:
    - tokenizer
    outs:
    - results/tokens.txt

  embed:
    foreach: [word2vec, glove]
    do:
      cmd: >-
        python .dvc/vectorduel data embed results/tokens.txt --trainer ${item}
        --config params.yaml --out embeddings/${item}.bin
      deps:
      - results/tokens.txt
      - src/vectorduel/cli/stage.py
      - src/vectorduel/features/embeddings
      params:
      - seed
      - settings.${item}
      outs:
      - embeddings/${item}.bin

  compare:
    cmd:
    - python .dvc/vectorduel compare "${compared}" --config params.yaml --out results/compare
    - python .dvc/vectorduel data metrics results/compare --pairings > results/compare/metrics.json
    deps:
    - data  # All of it, since a candidate may name a vector file there.
    - embeddings
    - flows
    - src/vectorduel
    params:
    - params.yaml:
    outs:
    - results/compare

  study:
    foreach:  # To add a whole study, uncomment its line here and under metrics. See docs/dvc.md.
      vlac-short: {arguments: vlac --short, reads: data/r8.csv}
      # vlac: {arguments: vlac, reads: data}
      # sparse-victory: {arguments: sparse-victory data/corpora, reads: data/corpora}
    do:
      cmd: python .dvc/vectorduel study ${item.arguments} --out results/${key}
      deps:
      - ${item.reads}
      - flows
      - src/vectorduel
      outs:
      - results/${key}

metrics:
- results/compare/metrics.json
- results/vlac-short/metrics.json
# - results/vlac/metrics.json
# - results/sparse-victory/metrics.json

plots:
- Macro F1 by candidate:
    template: bar_horizontal_sorted
    x: macro_f1
    y:
      results/compare/leaderboard.csv: candidate
    y_label: candidate
- Macro F1 against latency:
    template: scatter
    x: latency_ms
    y:
      results/compare/leaderboard.csv: macro_f1
- Confusion of the recommended model:
    template: confusion_normalized
    x: prediction
    y:
      results/compare/predictions.csv: label
