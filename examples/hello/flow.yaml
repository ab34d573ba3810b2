# stretto run flow.yaml -s skills.py -i text="To be or not to be. To sleep."
name: hello
inputs:
  text: string
state:
  words: extend           # every branch adds its list to this one
steps:
  - skill: split          # split(text) takes `text` from the inputs
    as: sentences
  - each: sentences       # in parallel, across the workers
    item: sentence
    do: {skill: find_words, as: words}
  - skill: most_common
    with: {top: 2}
output:
  sentences: ${size(sentences)}
  commonest: ${most_common}
