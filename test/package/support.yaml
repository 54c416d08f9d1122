agent: support
user: owner
tools:
  read_ticket: { effect: read }
  send_email: { effect: send, to: [to] }
