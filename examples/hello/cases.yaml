# stretto eval workflow cases.yaml -s skills.py
workflow: flow.yaml
cases:
  - name: two sentences
    inputs: {text: To be or not to be. To sleep.}
    output: {sentences: 2, commonest: {to: 3, be: 2}}
    path: [split, find_words, find_words, most_common]
    cost: {usd: 0, steps: 4}
