// The built-in functions of PostgreSQL, SQLite and MySQL that change nothing, and read only their arguments.
const GROUPS = [
  // Aggregates and windows
  `count sum total avg min max every bool_and bool_or bit_and bit_or any_value array_agg string_agg group_concat stddev
  stddev_pop stddev_samp variance var_pop var_samp corr covar_pop covar_samp regr_slope regr_intercept mode median
  percentile_cont percentile_disc row_number rank dense_rank percent_rank cume_dist ntile lag lead first_value last_value
  nth_value`,
  // Numbers
  `abs ceil ceiling floor round trunc truncate sign mod div power pow sqrt cbrt exp ln log log2 log10 pi sin cos tan asin
  acos atan atan2 degrees radians width_bucket random rand gcd lcm`,
  // Text
  `length char_length character_length octet_length bit_length lower upper lcase ucase initcap trim btrim ltrim rtrim lpad
  rpad left right substr substring substring_index mid position strpos instr locate overlay replace translate reverse
  concat concat_ws format printf split_part starts_with ascii chr char unicode hex to_hex encode decode md5 sha256 quote
  quote_ident quote_literal normalize like_escape similar_to_escape regexp_like regexp_count regexp_match regexp_matches
  regexp_replace regexp_substr regexp_split_to_array regexp_split_to_table string_to_array to_tsvector to_tsquery
  plainto_tsquery websearch_to_tsquery ts_rank ts_headline similarity unaccent`,
  // Time
  `now age date time datetime julianday unixepoch strftime extract date_part date_trunc date_bin date_add date_sub
  date_format datediff timediff timezone overlaps isfinite to_char to_date to_number to_timestamp make_date make_time
  make_timestamp make_interval justify_interval clock_timestamp statement_timestamp curdate year quarter month week day
  hour minute second dayofweek dayname monthname last_day from_unixtime unix_timestamp str_to_date`,
  // Arrays and JSON
  `unnest generate_series cardinality array_length array_position array_append array_cat array_remove array_to_string
  array_to_json to_json to_jsonb row_to_json json_agg jsonb_agg json_object_agg jsonb_object_agg json_build_object
  jsonb_build_object json_build_array jsonb_build_array json_each jsonb_each json_each_text jsonb_each_text
  json_array_elements jsonb_array_elements json_array_elements_text jsonb_array_elements_text json_array_length
  jsonb_array_length json_object_keys jsonb_object_keys json_typeof jsonb_typeof json_extract json_extract_path_text
  jsonb_extract_path_text jsonb_path_query jsonb_path_exists jsonb_pretty jsonb_set json_unquote json_group_array`,
  // Others
  `if iif ifnull typeof pg_typeof num_nulls num_nonnulls gen_random_uuid version current_database current_schema database
  pg_size_pretty`,
];

/** Their names. A query that calls any other function is not a read. */
export const PURE_FUNCTIONS: ReadonlySet<string> = new Set(GROUPS.join(' ').split(/\s+/));
