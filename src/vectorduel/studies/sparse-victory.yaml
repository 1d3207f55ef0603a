# Sparse Victory. See docs/sparse-victory.md.
# A --config file holds keys of `full`. They replace these one by one, and null removes one.
full:
  classifiers:  # scikit-learn's defaults, but for the 51 trees.
    RandomForest: forest(n_estimators=51)
    GradientBoost: boosting
    AdaBoost: adaboost
    Logit: logreg(C=1.0,solver=lbfgs)
    SVM: svm
    MLP: mlp
  caps:
    GradientBoost: {rows: 200, classes: 6}

  arms:
    # What the paper's code does.
    published:
      protocol: published
      rows: 1000
      words: 60000
      classifiers: [RandomForest, GradientBoost, AdaBoost, Logit, SVM]
      sparse: &narrow
        Tf-Idf: tfidf(ngrams=3,max_features=300)
        FeatureHash: hashing(n_features=300,normalize=false)
      word_vectors:
        Word2Vec: halving:word2vec
        GloVe: halving:glove
        FastText: halving:fasttext
        spaCy: halving:spacy:en_core_web_lg
      contextual:  # With their weights, add ELMo: halving:PATH and Flair: halving:flair:PATH.
        MiniLM: mean:minilm

    # A true mean, the full vocabulary, and nothing fitted on the test part.
    corrected:
      protocol: strict
      rows: 1000
      words: 60000
      classifiers: [Logit, SVM]
      sparse: &wide
        Tf-Idf: tfidf
        FeatureHash: hashing(normalize=false)
      word_vectors:
        Word2Vec: mean(normalize=false):word2vec
        GloVe: mean(normalize=false):glove
        FastText: mean(normalize=false):fasttext
        spaCy: mean(normalize=false):spacy:en_core_web_lg
      contextual:
        MiniLM: mean:minilm
      further:
        VLAC: vlac(n_concepts=10):spacy:en_core_web_lg
        Tf-Idf + VLAC: tfidf+vlac(n_concepts=10):spacy:en_core_web_lg
        N-grams: ngrams+chars
        N-grams + MiniLM: ngrams+chars+mean:minilm

    # The corrected arm's sparse vectorizers, and the best that we have, against an encoder's upper layers.
    modern:
      protocol: strict
      rows: 1000
      words: 60000
      classifiers: [Logit, SVM]
      sparse: {<<: *wide, N-grams: ngrams+chars}
      contextual:
        E5 layers: layers:e5-small
      default: true

    # The paper's future work: whether a neural classifier changes the winner.
    neural:
      protocol: strict
      rows: 1000
      words: 60000
      classifiers: [SVM, MLP]
      sparse:
        Tf-Idf: tfidf
      word_vectors:
        Word2Vec: mean(normalize=false):word2vec
        spaCy: mean(normalize=false):spacy:en_core_web_lg
      contextual:
        MiniLM: mean:minilm
        E5 layers: layers:e5-small

    # The first two without a cap, for what needs no training and no transformer.
    published-all-rows:
      protocol: published
      classifiers: [Logit, SVM]
      sparse: *narrow
      word_vectors:
        spaCy: halving:spacy:en_core_web_lg
    corrected-all-rows:
      protocol: strict
      classifiers: [SVM]
      sparse: *wide
      word_vectors:
        spaCy: mean(normalize=false):spacy:en_core_web_lg

  heat_maps: [ag_news_test, sick]  # The paper shows a news set and an inference set.

short:  # Needs no download and no extra.
  arms:
    published:
      rows: 500
      words: 20000
      classifiers: [RandomForest, Logit, SVM]
      word_vectors: &only_word2vec {GloVe: null, FastText: null, spaCy: null}
      contextual: null
    corrected:
      rows: 500
      words: 20000
      word_vectors: *only_word2vec
      contextual: null
      further: null
    modern: null
    neural: null
    published-all-rows: null
    corrected-all-rows: null
