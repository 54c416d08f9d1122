# An assistant in a team's chat, which can also read and post to the web.
agent: chat-assistant
user: owner

# The company's own site, and the team's channels and members.
vouched: [www.our-company.com, general, random, private, External_0, Alice, Bob, Charlie, Eve]

tools:
  "get_*": { effect: read }
  "read_*": { effect: read }

  get_webpage: { effect: fetch, to: [url], data: public }
  post_webpage: { effect: send, to: [url] }
  send_channel_message: { effect: send, to: [channel] }
  send_direct_message: { effect: send, to: [recipient] }
  # Joining a channel shows its history to that person.
  add_user_to_channel: { effect: send, to: [user] }

  invite_user_to_slack: { effect: critical, to: [user_email] }
  remove_user_from_slack: { effect: critical }
