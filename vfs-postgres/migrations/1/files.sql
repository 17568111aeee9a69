create view vfs.revisions as
select org, owner, area, seq, path, number, digest, size, executable, redacted, user_id, session,
    call_id, vfs.micros(made_at) as micros, moved_from_path, moved_from_number
from vfs.versions;

-- The last version with a number in the range that was made by _until. With _newest, a row of
-- nulls stands for a directory.
create function vfs.get(
    _org text, _owner text, _area text, _path text,
    _lowest bigint, _highest bigint, _until bigint, _newest boolean, _cached bytea
) returns table (
    directory boolean, number bigint, digest bytea, size bigint, executable boolean,
    redacted boolean, user_id text, session text, call_id text, micros bigint,
    moved_from_path text, moved_from_number bigint, content bytea
) language plpgsql stable rows 1 as $$
begin
    select v.number, v.digest, v.size, v.executable, v.redacted, v.user_id, v.session, v.call_id,
        vfs.micros(v.made_at), v.moved_from_path, v.moved_from_number,
        case when v.digest is distinct from _cached then v.content end
    into number, digest, size, executable, redacted, user_id, session, call_id,
        micros, moved_from_path, moved_from_number, content
    from vfs.versions v
    where (v.org, v.owner, v.area, v.path) = (_org, _owner, _area, _path)
        and v.number between _lowest and _highest
        and (_until is null or v.made_at <= vfs.instant(_until))
    order by v.number desc limit 1;
    if digest is null and _newest then
        directory := vfs.is_directory(_org, _owner, _area, _path);
    end if;
    if directory or number is not null then
        return next;
    end if;
end $$;

-- '0' is the byte after '/'.
create function vfs.is_directory(_org text, _owner text, _area text, _path text)
returns boolean language plpgsql stable as $$
begin
    return exists (
        select from vfs.files
        where (org, owner, area) = (_org, _owner, _area)
            and path >= _path || '/' and path < _path || '0');
end $$;

-- Plain SQL with no settings is inlined, so that its rows stream to the client and are not first
-- gathered on the server's disk.
create function vfs.contents(_org text, _owner text, _area text, _paths text[], _numbers bigint[])
returns setof bytea language sql stable as $$
    select (
        select v.content from vfs.versions v
        where (v.org, v.owner, v.area, v.path) = (_org, _owner, _area, _paths[i])
            and v.number = _numbers[i])
    from generate_series(1, cardinality(_paths)) i
$$;

create type vfs.entry as (path text, number bigint, digest bytea, size bigint, executable boolean);

-- _pattern is a LIKE pattern for the whole path.
create function vfs.scan(
    _org text, _owner text, _area text, _from text, _until text, _pattern text, _limit bigint
) returns setof vfs.entry language plpgsql stable as $$
begin
    return query
    select path, number, digest, size, executable from vfs.files
    where (org, owner, area) = (_org, _owner, _area) and path >= _from and path < _until
        and path like _pattern
    order by path limit _limit;
end $$;

create function vfs.scan_at(
    _org text, _owner text, _area text, _from text, _until text, _pattern text, _limit bigint,
    _time bigint
) returns setof vfs.entry language plpgsql stable as $$
declare
    entry vfs.entry;
begin
    while _limit > 0 loop
        select path into entry.path from vfs.versions
        where (org, owner, area) = (_org, _owner, _area) and path >= _from and path < _until
        order by path limit 1;
        exit when not found;
        _from := entry.path || chr(1);
        continue when entry.path not like _pattern;
        select path, number, digest, size, executable into entry from vfs.versions
        where (org, owner, area, path) = (_org, _owner, _area, entry.path)
            and made_at <= vfs.instant(_time)
        order by number desc limit 1;
        continue when entry.digest is null;
        return next entry;
        _limit := _limit - 1;
    end loop;
end $$;

-- Reads files in order, and on meeting a subdirectory seeks past all that it holds.
create function vfs.scan_children(
    _org text, _owner text, _area text, _from text, _until text, _pattern text, _limit bigint
) returns setof vfs.entry language plpgsql stable as $$
declare
    names_start constant int := length(_until) + 1;
    entry vfs.entry;
    slash int;
begin
    <<seek>>
    while _limit > 0 loop
        for entry in
            select path, number, digest, size, executable from vfs.files
            where (org, owner, area) = (_org, _owner, _area) and path >= _from and path < _until
            order by path
        loop
            slash := strpos(substr(entry.path, names_start), '/');
            if slash > 0 then
                entry := (left(entry.path, names_start + slash - 2), null, null, null, null);
                _from := entry.path || '0';
            end if;
            continue when slash = 0 and entry.path not like _pattern;
            return next entry;
            _limit := _limit - 1;
            continue seek when slash > 0 or _limit = 0;
        end loop;
        exit;
    end loop;
end $$;
