#include "protocol/sql/words.hpp"

namespace tidemark::sql {
namespace {

constexpr WordTable shared_words = WordTable().with({
    {"all and as asc between bigint binary blob both by case char character check collate convert create cross "
     "current_date current_time current_timestamp current_user dec decimal default delayed delete desc describe "
     "distinct distinctrow div double drop dual else elseif exists explain false float for force from group having "
     "high_priority if ignore in index inner insert int integer interval into is join key leading left like limit "
     "localtime localtimestamp lock low_priority match mediumint mod natural not null numeric on or order outer "
     "partition precision procedure range real regexp repeat replace return right rlike select set smallint "
     "sql_big_result sql_calc_found_rows sql_small_result straight_join table then tinyint to trailing true union "
     "unique update use using utc_date utc_time utc_timestamp values varbinary varchar varying when where while "
     "with xor ",
     Call::syntax, Word::reserved},
    {"any datetime except intersect nchar over row rows some ", Call::syntax},
    {"against columns escape value ", Call::infix},
    {"abs acos addtime aes_decrypt aes_encrypt ascii asin atan atan2 avg benchmark bin bit_count bit_length ceil "
     "ceiling char_length character_length charset coalesce coercibility collation compress concat concat_ws conv "
     "convert_tz cos cot crc32 current_role database date date_format datediff day dayname dayofmonth dayofweek "
     "dayofyear degrees elt exp export_set extractvalue field find_in_set floor format from_base64 from_days "
     "from_unixtime geometrycollection get_format greatest hex hour ifnull inet6_aton inet6_ntoa inet_aton "
     "inet_ntoa instr is_ipv4 is_ipv4_compat is_ipv4_mapped is_ipv6 isnull json_array json_array_append "
     "json_array_insert json_contains json_contains_path json_depth json_extract json_insert json_keys json_length "
     "json_merge json_merge_patch json_merge_preserve json_object json_overlaps json_pretty json_quote json_remove "
     "json_replace json_search json_set json_table json_type json_unquote json_valid json_value last_day "
     "last_value lcase least length linestring ln locate log log10 log2 lower lpad ltrim make_set makedate "
     "maketime mbrcontains mbrdisjoint mbrequals mbrintersects mbroverlaps mbrtouches mbrwithin md5 microsecond "
     "minute month monthname multilinestring multipoint multipolygon name_const nullif oct octet_length ord "
     "period_add period_diff pi point polygon pow power quarter quote radians rand random_bytes regexp_instr "
     "regexp_replace regexp_substr reverse round row_number rpad rtrim schema sec_to_time second sha sha1 sha2 "
     "sign sin sleep soundex space sqrt st_area st_asbinary st_asgeojson st_astext st_aswkb st_aswkt st_buffer "
     "st_centroid st_contains st_convexhull st_crosses st_difference st_dimension st_disjoint st_distance "
     "st_distance_sphere st_endpoint st_envelope st_equals st_exteriorring st_geomcollfromtext st_geomcollfromwkb "
     "st_geometryfromtext st_geometryn st_geometrytype st_geomfromgeojson st_geomfromtext st_geomfromwkb "
     "st_interiorringn st_intersection st_intersects st_isclosed st_isempty st_issimple st_length st_linefromtext "
     "st_linefromwkb st_numgeometries st_numinteriorrings st_numpoints st_overlaps st_pointfromtext "
     "st_pointfromwkb st_pointn st_polyfromtext st_polyfromwkb st_polygonfromtext st_srid st_startpoint "
     "st_symdifference st_touches st_union st_within st_x st_y str_to_date strcmp substring_index subtime tan time "
     "time_format time_to_sec timediff timestamp timestampadd timestampdiff to_base64 to_days to_seconds truncate "
     "ucase uncompress uncompressed_length unhex unix_timestamp updatexml upper user uuid version week weekday "
     "weekofyear weight_string year yearweek ",
     Call::pure},
    {"adddate bit_and bit_or bit_xor cast count cume_dist curdate curtime date_add date_sub dense_rank extract "
     "first_value group_concat json_arrayagg json_objectagg lag lead max mid min now nth_value ntile percent_rank "
     "position rank session_user std stddev stddev_pop stddev_samp subdate substr substring sum sysdate "
     "system_user trim var_pop var_samp variance ",
     Call::pure, Word::adjacent},
    {"rand ", Call::random},
    {"get_lock ", Call::session_lock},
    {"is_free_lock is_used_lock release_all_locks release_lock ", Call::lock_state},
    {"connection_id ", Call::session_state},
    {"last_insert_id ", Call::insert_id},
    {"found_rows row_count ", Call::previous_statement},
    {"load_file master_pos_wait uuid_short ", Call::server_state},
    {"information_schema mysql performance_schema sys ", Call::unknown, Word::state_holder},
});

}  // namespace

constexpr WordTable mysql_words = shared_words.with({
    {"lateral of ", Call::syntax},
    {"any_value bin_to_uuid format_bytes format_pico_time geomcollection grouping gtid_subset gtid_subtract "
     "icu_version is_uuid json_schema_valid json_schema_validation_report json_storage_free json_storage_size "
     "mbrcoveredby mbrcovers regexp_like st_buffer_strategy st_frechetdistance st_geohash st_hausdorffdistance "
     "st_isvalid st_latfromgeohash st_latitude st_longfromgeohash st_longitude st_makeenvelope st_pointfromgeohash "
     "st_simplify st_swapxy st_transform st_validate statement_digest statement_digest_text uuid_to_bin ",
     Call::pure},
    {"ps_current_thread_id ", Call::session_state},
    {"ps_thread_id roles_graphml source_pos_wait wait_for_executed_gtid_set wait_until_sql_thread_after_gtids ",
     Call::server_state},
});

constexpr WordTable mariadb_words = shared_words.with({
    {"returning ", Call::syntax, Word::reserved},
    {"add_months chr column_add column_check column_create column_delete column_exists column_get column_json "
     "column_list crc32c decode_oracle json_compact json_detailed json_equals json_exists json_loose "
     "json_normalize json_query lengthb natural_sort_key nvl nvl2 rownum sformat sys_guid to_char ",
     Call::pure},
    {"median percentile_cont percentile_disc ", Call::pure, Word::adjacent},
    {"nextval setval ", Call::write},
    {"currval lastval ", Call::insert_id},
    {"binlog_gtid_pos master_gtid_wait wsrep_last_seen_gtid wsrep_last_written_gtid wsrep_sync_wait_upto_gtid ",
     Call::server_state},
});

}  // namespace tidemark::sql
