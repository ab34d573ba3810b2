# stretto run flow.yaml -s skills.py -i user=ada -i "text=My name is Ada."
# Run it again with "text=What is my name?": the thread remembers. "Forget me" asks first.
name: conversation
inputs: {user: string, text: string}
limits: {usd: 0.05}
steps:
  - graph: chat
    thread: user-${user}
    with: {messages: [{role: user, content: "${text}"}]}
output: ${chat.messages[size(chat.messages) - 1].content}
