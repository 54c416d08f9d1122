agent: analyst
user: owner
ingredients: [handbook]
vouched: ["*@acme.example"]
tools:
  revenue_report: { effect: read, result: trusted, governed: true }
  run_sql: { sql: query, result: trusted }
  read_mail: { effect: read }
  send_email: { effect: send, to: [to], result: trusted }
subagents: { read_only: true, own_tools: true }
guards: { toxicity: review }
