# 60% of its time is in sixty, and 40% in forty.
@noinline sixty(x) = foldl((x, i) -> xor(x * 31, i), 1:600_000; init = x)
@noinline forty(x) = foldl((x, i) -> xor(x * 31, i), 1:400_000; init = x)

function main(x)
    while ccall(:clock, Clong, ()) < 2_500_000
        x = forty(sixty(x))
    end
    x
end

println(main(1))
