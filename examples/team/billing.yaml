agent: billing
user: owner
vouched: ["*@acme.example"]
tools:
  find_invoice: { effect: read, result: trusted }
  send_email: { effect: send, to: [to], result: trusted }
  refund: { effect: critical, result: trusted }
rules:
  - { id: small-refunds, allow: refund, when: "args.amount <= 50", limit: 20/day }
