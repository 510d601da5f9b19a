#include <algorithm>

#include "protocol/sql/words.hpp"

namespace tidemark::sql {

constexpr WordTable postgres_words = WordTable().with({
    {"all analyse analyze and any array as asc asymmetric both case cast check collate column constraint create "
     "current_catalog current_date current_role current_time current_timestamp current_user default deferrable "
     "desc distinct do else end except false fetch for foreign from grant group having ilike in initially "
     "intersect into lateral leading like limit localtime localtimestamp not null offset on only or order placing "
     "primary references returning select session_user some symmetric table then to trailing true union unique "
     "user using variadic when where window with ",
     Call::syntax, Word::reserved},
    // These can name a function, but not a table.
    {"authorization binary collation concurrently cross current_schema freeze full inner is isnull join left "
     "natural notnull outer overlaps right similar tablesample verbose ",
     Call::unknown, Word::reserved},
    {"between character coalesce dec decimal exists float greatest grouping least nchar nullif row treat values "
     "xmlattributes xmlconcat xmlelement xmlforest xmlnamespaces xmlparse xmlpi xmlroot xmlserialize xmltable ",
     Call::syntax},
    {"escape filter over repeatable set varying ", Call::infix},
    {"bigint bit bool boolean box bpchar bytea char character cidr circle date daterange dec decimal double float "
     "float4 float8 inet int int2 int4 int4range int8 int8range integer interval json jsonb jsonpath line lseg "
     "macaddr money name numeric numrange oid path pg_lsn point polygon real smallint text time timestamp "
     "timestamptz timetz tsquery tsrange tstzrange tsvector uuid varbit varchar xid xid8 xml ",
     Call::unknown, Word::type},
    {"abbrev abs acldefault aclexplode acos acosd acosh area array_agg array_append array_cat array_dims "
     "array_fill array_length array_lower array_ndims array_position array_positions array_prepend array_remove "
     "array_replace array_to_json array_to_string array_to_tsvector array_upper ascii asin asind asinh atan atan2 "
     "atan2d atand atanh avg bit bit_and bit_count bit_length bit_or bit_xor bool bool_and bool_or bound_box box "
     "bpchar broadcast btrim cardinality cash_words cbrt ceil ceiling center char char_length character_length chr "
     "cidr circle clock_timestamp concat concat_ws convert convert_from convert_to corr cos cosd cosh cot cotd "
     "count covar_pop covar_samp cume_dist current_database current_schema current_schemas date date_bin date_part "
     "date_trunc datemultirange daterange decode degrees dense_rank diagonal diameter div encode every exp extract "
     "factorial family first_value float4 float8 floor format gcd gen_random_uuid generate_series "
     "generate_subscripts get_bit get_byte get_current_ts_config getdatabaseencoding height host hostmask "
     "inet_merge inet_same_family inet_server_addr inet_server_port initcap int2 int4 int4multirange int4range "
     "int8 int8multirange int8range interval is_normalized isclosed isempty isfinite isopen json_agg "
     "json_array_elements json_array_elements_text json_array_length json_build_array json_build_object json_each "
     "json_each_text json_extract_path json_extract_path_text json_object json_object_agg json_object_keys "
     "json_populate_record json_populate_recordset json_strip_nulls json_to_record json_to_recordset "
     "json_to_tsvector json_typeof jsonb_agg jsonb_array_elements jsonb_array_elements_text jsonb_array_length "
     "jsonb_build_array jsonb_build_object jsonb_concat jsonb_contains jsonb_each jsonb_each_text jsonb_exists "
     "jsonb_exists_all jsonb_exists_any jsonb_extract_path jsonb_extract_path_text jsonb_insert jsonb_object "
     "jsonb_object_agg jsonb_object_keys jsonb_path_exists jsonb_path_exists_tz jsonb_path_match "
     "jsonb_path_match_tz jsonb_path_query jsonb_path_query_array jsonb_path_query_array_tz jsonb_path_query_first "
     "jsonb_path_query_first_tz jsonb_path_query_tz jsonb_populate_record jsonb_populate_recordset jsonb_pretty "
     "jsonb_set jsonb_set_lax jsonb_strip_nulls jsonb_to_record jsonb_to_recordset jsonb_to_tsvector jsonb_typeof "
     "justify_days justify_hours justify_interval lag last_value lcm lead left length like_escape line ln log "
     "log10 lower lower_inc lower_inf lpad lseg ltrim macaddr macaddr8 make_date make_interval make_time "
     "make_timestamp make_timestamptz makeaclitem masklen max md5 min min_scale mod mode money multirange name "
     "nameconcatoid netmask network normalize npoints nth_value ntile num_nonnulls num_nulls numeric nummultirange "
     "numnode numrange octet_length oid oidvectortypes overlaps overlay parse_ident path pclose percent_rank "
     "percentile_cont percentile_disc pg_char_to_encoding pg_client_encoding pg_collation_for pg_column_size "
     "pg_encoding_max_length pg_encoding_to_char pg_get_keywords pg_lsn pg_options_to_table pg_size_bytes "
     "pg_size_pretty pg_sleep pg_sleep_for pg_sleep_until pg_snapshot_xip pg_snapshot_xmax pg_snapshot_xmin "
     "pg_timezone_abbrevs pg_timezone_names pg_trigger_depth pg_typeof pg_visible_in_snapshot pg_wal_lsn_diff "
     "phraseto_tsquery pi plainto_tsquery point polygon popen position pow power querytree quote_ident "
     "quote_literal quote_nullable radians radius random range_agg range_intersect_agg range_merge rank "
     "regexp_count regexp_instr regexp_like regexp_match regexp_matches regexp_replace regexp_split_to_array "
     "regexp_split_to_table regexp_substr regr_avgx regr_avgy regr_count regr_intercept regr_r2 regr_slope "
     "regr_sxx regr_sxy regr_syy repeat replace reverse right round row_number row_to_json rpad rtrim scale "
     "set_bit set_byte set_masklen setweight sha224 sha256 sha384 sha512 sign similar_escape similar_to_escape sin "
     "sind sinh slope split_part sqrt starts_with statement_timestamp stddev stddev_pop stddev_samp string_agg "
     "string_to_array string_to_table strip strpos substr substring sum tan tand tanh text time timeofday "
     "timestamp timestamptz timetz timezone to_ascii to_char to_date to_hex to_json to_jsonb to_number "
     "to_timestamp to_tsquery to_tsvector translate trim_array trim_scale trunc ts_delete ts_filter ts_headline "
     "ts_lexize ts_rank ts_rank_cd tsmultirange tsquery_phrase tsrange tstzmultirange tstzrange tsvector_to_array "
     "unistr unnest upper upper_inc upper_inf var_pop var_samp varbit varchar variance version "
     "websearch_to_tsquery width width_bucket xml_is_well_formed xml_is_well_formed_content "
     "xml_is_well_formed_document xmlagg xmlcomment xmlexists xpath xpath_exists ",
     Call::pure},
    // TRIM, and the SQL/JSON forms of PostgreSQL 16 and 17.
    {"json json_array json_arrayagg json_exists json_objectagg json_query json_scalar json_serialize json_table "
     "json_value trim ",
     Call::syntax},
    // New in PostgreSQL 16 to 18.
    {"any_value array_reverse array_sample array_shuffle array_sort casefold crc32 crc32c date_add date_subtract "
     "erf erfc json_agg_strict jsonb_agg_strict random_normal to_bin to_oct uuid_extract_timestamp "
     "uuid_extract_version uuidv4 uuidv7 ",
     Call::pure},
    {"col_description enum_first enum_last enum_range format_type has_any_column_privilege has_column_privilege "
     "has_database_privilege has_foreign_data_wrapper_privilege has_function_privilege has_language_privilege "
     "has_parameter_privilege has_schema_privilege has_sequence_privilege has_server_privilege has_table_privilege "
     "has_tablespace_privilege has_type_privilege obj_description pg_collation_is_visible pg_column_is_updatable "
     "pg_conversion_is_visible pg_describe_object pg_function_is_visible pg_get_constraintdef pg_get_expr "
     "pg_get_function_arg_default pg_get_function_arguments pg_get_function_identity_arguments "
     "pg_get_function_result pg_get_function_sqlbody pg_get_functiondef pg_get_indexdef pg_get_object_address "
     "pg_get_partition_constraintdef pg_get_partkeydef pg_get_replica_identity_index pg_get_ruledef "
     "pg_get_serial_sequence pg_get_statisticsobjdef pg_get_statisticsobjdef_columns "
     "pg_get_statisticsobjdef_expressions pg_get_triggerdef pg_get_userbyid pg_get_viewdef pg_has_role "
     "pg_identify_object pg_identify_object_as_address pg_index_column_has_property pg_index_has_property "
     "pg_indexam_has_property pg_opclass_is_visible pg_operator_is_visible pg_opfamily_is_visible "
     "pg_partition_ancestors pg_partition_root pg_partition_tree pg_relation_is_publishable "
     "pg_relation_is_updatable pg_statistics_obj_is_visible pg_table_is_visible pg_ts_config_is_visible "
     "pg_ts_dict_is_visible pg_ts_parser_is_visible pg_ts_template_is_visible pg_type_is_visible "
     "row_security_active shobj_description to_regclass to_regcollation to_regnamespace to_regoper to_regoperator "
     "to_regproc to_regprocedure to_regrole to_regtype ",
     Call::catalog},
    {"regclass regcollation regconfig regdictionary regnamespace regoper regoperator regproc regprocedure regrole "
     "regtype ",
     Call::catalog, Word::bare},
    {"age now transaction_timestamp ", Call::transaction_time},
    {"current_date current_time current_timestamp localtime localtimestamp ", Call::transaction_time, Word::bare},
    {"pg_advisory_xact_lock pg_advisory_xact_lock_shared pg_try_advisory_xact_lock "
     "pg_try_advisory_xact_lock_shared ",
     Call::transaction_lock},
    {"pg_advisory_lock pg_advisory_lock_shared pg_try_advisory_lock pg_try_advisory_lock_shared ", Call::session_lock},
    {"pg_advisory_unlock pg_advisory_unlock_all pg_advisory_unlock_shared ", Call::lock_state},
    {"brin_desummarize_range brin_summarize_new_values brin_summarize_range gin_clean_pending_list lo_creat "
     "lo_create lo_from_bytea lo_import lo_put lo_truncate lo_truncate64 lo_unlink lowrite nextval "
     "pg_current_xact_id pg_import_system_collations pg_logical_emit_message pg_nextoid pg_notify setval "
     "txid_current ",
     Call::write},
    {"currtid2 cursor_to_xml cursor_to_xmlschema database_to_xml database_to_xml_and_xmlschema "
     "database_to_xmlschema lo_close lo_export lo_get lo_lseek lo_lseek64 lo_open lo_tell lo_tell64 loread "
     "pg_current_snapshot pg_database_size pg_export_snapshot pg_indexes_size pg_relation_filenode "
     "pg_relation_filepath pg_relation_size pg_sequence_last_value pg_table_size pg_tablespace_size "
     "pg_total_relation_size pg_xact_status schema_to_xml schema_to_xml_and_xmlschema schema_to_xmlschema "
     "table_to_xml table_to_xml_and_xmlschema table_to_xmlschema txid_current_snapshot txid_status ",
     Call::source_data},
    {"current_query currval inet_client_addr inet_client_port lastval pg_backend_pid "
     "pg_current_xact_id_if_assigned pg_cursor pg_is_other_temp_schema pg_listening_channels pg_my_temp_schema "
     "pg_prepared_statement txid_current_if_assigned ",
     Call::session_state},
    {"pg_backup_start pg_replication_origin_session_setup pg_start_backup ", Call::leaves_state},
    {"random random_normal ", Call::random},
    {"setseed ", Call::seed},
    {"currval lastval ", Call::insert_id},
    {"mxid_age pg_blocking_pids pg_cancel_backend pg_conf_load_time pg_config pg_get_backend_memory_contexts "
     "pg_get_multixact_members pg_get_replication_slots pg_get_shmem_allocations pg_hba_file_rules "
     "pg_ident_file_mappings pg_jit_available pg_lock_status pg_notification_queue_usage pg_postmaster_start_time "
     "pg_prepared_xact pg_promote pg_reload_conf pg_rotate_logfile pg_safe_snapshot_blocking_pids pg_stop_backup "
     "pg_switch_wal pg_tablespace_location pg_terminate_backend ",
     Call::server_state},
    {"query_to_xml query_to_xml_and_xmlschema query_to_xmlschema ts_rewrite ts_stat ", Call::dynamic_sql},
    // And every relation whose name starts with pg_stat.
    {"pg_aios pg_available_extension_versions pg_available_extensions pg_backend_memory_contexts pg_buffercache "
     "pg_config pg_cursors pg_file_settings pg_hba_file_rules pg_ident_file_mappings pg_locks "
     "pg_prepared_statements pg_prepared_xacts pg_replication_origin_status pg_replication_slots pg_sequences "
     "pg_settings pg_shmem_allocations pg_shmem_allocations_numa ",
     Call::unknown, Word::state_holder},
});

bool is_postgres_server_function(std::string_view name) {
  static constexpr auto prefixes = std::to_array<std::string_view>(
      {"pg_available_",   "pg_backup_", "pg_control_", "pg_copy_", "pg_create_",  "pg_current_", "pg_drop_",
       "pg_get_wal_",     "pg_is_",     "pg_last_",    "pg_log_",  "pg_logical_", "pg_ls_",      "pg_read_",
       "pg_replication_", "pg_show_",   "pg_stat_",    "pg_wal_",  "pg_walfile_", "pg_xact_"});
  return starts_with_word(name, "pg_") &&
         std::ranges::any_of(prefixes, [&](auto prefix) { return starts_with_word(name, prefix); });
}

}  // namespace tidemark::sql
