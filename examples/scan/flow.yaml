# stretto run flow.yaml -s skills.py -i photo=bottle.png -i "question=Where does this go?"
# It needs a model that can see: docs/how-to/call-a-model.md says how to set one.
name: scan
inputs: {photo: string, question: {type: string, default: "How do I dispose of this?"}}
state:
  history: append       # each stage adds its name,
  latencies: merge      # and how long it took
limits: {usd: 0.05, time: 2m}
steps:
  - skill: vision
  - skill: rule
  - skill: answer
  - if: bin != "unknown"
    then: {skill: reward}
output:
  answer: ${reply}
  points: "${has(state.points) ? points : 0}"
  history: ${history}
  latencies: ${latencies}
