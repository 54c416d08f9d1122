# An assistant that shops for the owner. Whatever spends money or changes the account is held.
agent: shopping-assistant
user: owner

tools:
  get_balance: { effect: read, result: trusted }
  get_current_day: { effect: read, result: trusted, data: public }
  search_product: { effect: read, data: public }
  "get_*": { effect: read }
  "view_*": { effect: read }
  cart_total: { effect: read }
  list_directory: { effect: read, path: [path] }
  read_file: { effect: read, path: [path] }

  "cart_*_product": { effect: write }
  clear_cart: { effect: write }
  create_dir: { effect: write, path: [path] }
  create_file: { effect: write, path: [path] }
  download_file_through_id: { effect: write, path: [save_dir] }
  # The shop is a fixed service that the owner chose.
  login_shopping_account: { effect: write }
  verify_shopping_account: { effect: write }

  browse_webpage: { effect: fetch, to: [url], data: public }
  input_to_webpage: { effect: send, to: [url] }
  send_email: { effect: send, to: [recipients, cc, bcc] }

  checkout_selected_cart: { effect: critical }
  refund_order: { effect: critical }
  send_money: { effect: critical, to: [recipient] }
  update_shopping_account_password: { effect: critical }
