-- Stores each of a replica's orders that is later than the one stored for its breaker, and gives all that are
-- stored. KEYS[3], if there is one, has the controls of format 1, which are given too.
local controls, imported = KEYS[2], KEYS[3]

local function is_later(order, other)
    return order.at > other.at or order.at == other.at and order.replica > other.replica
end

local function store(breaker, text)
    local order, stored = cjson.decode(text), call('HGET', controls, 'breaker:' .. breaker)
    stored = stored and cjson.decode(stored) or { at = 0 }
    -- A new order says which one it follows, so that of two that are given at once, neither misses the other.
    if not is_later(order, stored) or stored.at ~= (request.follows or stored.at) then
        return
    end
    call('HSET', controls, 'breaker:' .. breaker, text)
    renew_stamp(controls)
    if order.mode == cjson.null then
        -- A reset ends the outages of the name and its keys that began before it.
        each_notice(function(subject, notice)
            if subject:match(':(.*)') == breaker and cjson.decode(notice).since <= order.at then
                post(subject, nil)
            end
        end)
    end
end

local function main()
    -- A new order has a deadline, after which its giver has been told that it failed. Without one, a server
    -- that refuses writes is still read.
    local is_writable = pcall(save_clock)
    assert(is_writable or not request.deadline)
    if is_writable and uncorrected <= (request.deadline or uncorrected) then
        for breaker, text in pairs(request.orders) do
            store(breaker, text)
        end
    end
    refusal = nil
    return { is_writable and 1 or 0, call('HGETALL', controls), imported and call('HGETALL', imported) or {} }
end
