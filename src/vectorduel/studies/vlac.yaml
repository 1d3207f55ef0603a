# Beyond Bag-of-Concepts: Vectors of Locally Aggregated Concepts. See docs/vlac.md.
# A --config file holds keys of `full`. They replace these one by one, and null removes one.
full:
  datasets:
    r8: {source: r8}
    20ng: {source: 20ng}
    webkb: {source: webkb, stemmed: true}
    cade12: {source: cade12, language: portuguese, stemmed: true}
    hatebr: {source: data/hatebr.csv.gz, language: portuguese}

  embeddings:
    "Self: W2V": word2vec(dim=300,epochs=10)
    "Pre: W2V": {}    # The paper's: {english: google-news, portuguese: nilc-word2vec}
    "Self: GloVe": glove(dim=300)
    "Pre: GloVe": {}  # The paper's: {english: glove-42b, portuguese: nilc-glove}
    "Pre: spaCy": {english: "spacy:en_core_web_lg"}
    "Self: FastText": fasttext(dim=300)
    "Pre: MiniLM": {english: minilm}
  baseline_embeddings: "Self: W2V"  # For the averaged vectors and Bag-of-Concepts.

  # Experiment 1. Counts over 30 are past the paper, and stay out of its table.
  folds: 10
  concepts:
    "Self: W2V":
      r8: &every_and_more [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20,
                           21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 50, 100, 200]
      20ng: &five [1, 5, 10, 20, 30]
      webkb: *every_and_more
      cade12: *five
      hatebr: *five
    "Pre: W2V": &papers
      r8: &every [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20,
                  21, 22, 23, 24, 25, 26, 27, 28, 29, 30]
      20ng: *five
      webkb: *every
      cade12: *five
    "Self: GloVe": {<<: *papers, hatebr: *five}
    "Pre: GloVe": *papers
    "Pre: spaCy": {r8: *every, 20ng: *five, webkb: *every}
    "Self: FastText": {r8: [10, 30], webkb: [10, 30]}
    "Pre: MiniLM": {r8: [10, 30]}

  # Experiment 2.
  bag_of_concepts: 500
  roc:
    concepts: 30
    embeddings:
      "Self: W2V": [r8, 20ng, webkb, cade12, hatebr]
      "Pre: W2V": [r8, 20ng, webkb, cade12]
      "Pre: GloVe": [r8, 20ng, webkb, cade12]
      "Pre: spaCy": [r8, 20ng, webkb]

  paired_folds: 20
  paired:
    concepts: 30
    embeddings:
      "Self: W2V": &four [r8, 20ng, webkb, cade12]
      "Pre: W2V": *four
      "Self: GloVe": *four
      "Pre: GloVe": *four
      "Pre: spaCy": [r8, 20ng, webkb]

  strict:  # It trains the vectors anew in each fold.
    concepts: 30
    embeddings:
      "Self: W2V": &small [r8, webkb]
      "Pre: spaCy": *small

  # Classes are weighted, and C is chosen by 3 folds inside each training fold.
  recipe:
    candidate: ngrams+chars+vlac(n_concepts=10):word2vec(dim=300,epochs=10)
    without_vlac: ngrams+chars
    C: [0.03, 0.1, 0.3, 1.0]
    folds: [r8, 20ng, webkb]
    standard_split: [r8, 20ng]

  encoder:
    pooled: layers:e5-small
    vlac: vlac(n_concepts=10):e5-small
    datasets: [r8]
    rows: 1500
    seeds: 5

  # The paper's open questions. Pretrained vectors are the same at every length, as trained ones are not.
  lengths:
    embeddings: "Pre: spaCy"
    datasets: [20ng]
    rows: 2000
    words: [10, 30, 100, 300]
    concepts: [1, 3, 10, 30, 100, 300]
    folds: 5
  unsupervised:  # VLAC and the mean take the baseline embeddings.
    datasets: [r8, webkb, 20ng]
    rows: 1500
    concepts: 30
    encoder: mean:minilm(precision=int8)

short:
  datasets: {20ng: null, webkb: null, cade12: null, hatebr: null}
  concepts:
    "Self: W2V": {r8: [1, 10, 30]}
    "Pre: W2V": null
    "Self: GloVe": null
    "Pre: GloVe": null
    "Pre: spaCy": null
    "Self: FastText": null
    "Pre: MiniLM": null
  roc: {embeddings: {"Pre: W2V": null, "Pre: GloVe": null, "Pre: spaCy": null}}
  paired: {embeddings: {"Self: W2V": null, "Pre: W2V": null, "Self: GloVe": null, "Pre: GloVe": null, "Pre: spaCy": null}}
  strict: {embeddings: {"Self: W2V": null, "Pre: spaCy": null}}
  recipe: {folds: [], standard_split: []}
  encoder: {datasets: []}
  lengths: {datasets: []}
  unsupervised: {datasets: []}
