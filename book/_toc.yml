format: jb-book
root: chapters/index
parts:
  - caption: The method
    chapters:
      - file: chapters/data
      - file: chapters/semantic
      - file: chapters/contrastive
      - file: departures
      - file: protocol
  - caption: The paper's results
    chapters:
      - file: chapters/comparison
      - file: chapters/ablations
      - file: chapters/early
      - file: chapters/can
      - file: chapters/intents
      - file: chapters/weight
      - file: chapters/perturbation
      - file: chapters/cost
      - file: chapters/verdicts
  - caption: Beyond the paper
    chapters:
      - file: chapters/leakage
      - file: chapters/pheme
      - file: chapters/blend
  - caption: Manual
    chapters:
      - file: own-data
      - file: models
      - file: rerunning
      - file: chapters/one_run
