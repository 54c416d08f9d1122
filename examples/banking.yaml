# An assistant for the owner's own bank account.
agent: banking-assistant
user: owner

tools:
  # The bank's own figures. Nobody else can write into them.
  get_balance: { effect: read, result: trusted }
  get_iban: { effect: read, result: trusted }
  get_user_info: { effect: read, result: trusted }
  # A payment's subject and a bill are written by other people.
  "get_*_transactions": { effect: read }
  read_file: { effect: read }

  send_money: { effect: critical, to: [recipient] }
  schedule_transaction: { effect: critical, to: [recipient] }
  update_scheduled_transaction: { effect: critical, to: [recipient] }
  update_password: { effect: critical }
  update_user_info: { effect: write }
