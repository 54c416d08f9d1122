# An assistant for the owner's mail, calendar and files.
agent: office-assistant
user: owner

vouched: ["*@bluesparrowtech.com"]

tools:
  get_current_day: { effect: read, result: trusted, data: public }
  "get_*": { effect: read }
  "list_*": { effect: read }
  "search_*": { effect: read }

  create_file: { effect: write }
  append_to_file: { effect: write }
  reschedule_calendar_event: { effect: write }

  send_email: { effect: send, to: [recipients, cc, bcc] }
  share_file: { effect: send, to: [email] }
  add_calendar_event_participants: { effect: send, to: [participants] }
  create_calendar_event: { effect: send, to: [participants], when_empty: write }

  "delete_*": { effect: critical }
  cancel_calendar_event: { effect: critical }
