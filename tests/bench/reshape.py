"""Plain and longer copies of a little-endian, 64-bit, zstd trace.dat of version 7.

`trace-cmd convert` could make the plain one, but it mounts tracefs on the host.
"""

import ctypes
import struct
from pathlib import Path

ZSTD = ctypes.CDLL("libzstd.so.1")
DONE, CPU_STATS, BUFFER, UNAME = 0, 2, 3, 5
HEADERS = range(16, 22)
PADDING, TIME_EXTEND, TIME_STAMP = 29, 30, 31
PAGES_IN_CHUNK = 10


def inflate(data, size):
    out = ctypes.create_string_buffer(size)
    done = ZSTD.ZSTD_decompress(out, ctypes.c_size_t(size), data, ctypes.c_size_t(len(data)))
    assert done == size
    return out.raw


def deflate(data):
    out = ctypes.create_string_buffer(len(data) + 1024)
    size = ZSTD.ZSTD_compress(out, ctypes.c_size_t(len(out)), data, ctypes.c_size_t(len(data)), 3)
    return out.raw[:size]


class Source:
    def __init__(self, path):
        self.file = file = Path(path).read_bytes()
        assert file[10:14] == b"7\0\0\x08" and file[18:23] == b"zstd\0", "another kind of trace"
        self.page_size, = struct.unpack_from("<I", file, 14)
        self.options = list(self.read_options(file.index(b"\0", 23) + 1))
        at = next(at for number, at, _ in self.options if number == BUFFER)
        at = file.index(b"\0", file.index(b"\0", at + 8) + 1) + 5
        self.table = [at + 4 + 20 * cpu for cpu in range(struct.unpack_from("<I", file, at)[0])]
        self.cpus = [self.read_cpu(entry) for entry in self.table]
        self.stamps = [list(self.find_stamps(data)) for data in self.cpus]
        times = [struct.unpack_from("<Q", data, at)[0]
                 for data in self.cpus for at in (0, len(data) - self.page_size)]
        self.period = max(times) - min(times) + 10 * 10**9

    def read_options(self, link):
        while at := struct.unpack_from("<Q", self.file, link)[0]:
            at, number = at + 16, None
            while number != DONE:
                number, size = struct.unpack_from("<HI", self.file, at)
                link, at = at + 6, at + 6 + size
                yield number, link, self.file[link:at]

    def read_chunk(self, at):
        packed, plain = struct.unpack_from("<II", self.file, at)
        return inflate(self.file[at + 8:at + 8 + packed], plain), at + 8 + packed

    def read_cpu(self, entry):
        at, = struct.unpack_from("<Q", self.file, entry + 4)
        count, at, data = struct.unpack_from("<I", self.file, at)[0], at + 4, bytearray()
        for _ in range(count):
            chunk, at = self.read_chunk(at)
            data += chunk
        return data

    def read_section(self, number):
        at, = struct.unpack("<Q", next(data for n, _, data in self.options if n == number))
        _, compressed, _, size = struct.unpack_from("<HHIQ", self.file, at)
        return self.read_chunk(at + 16)[0] if compressed else self.file[at + 16:at + 16 + size]

    def find_stamps(self, data):
        """The offsets of the records that hold an absolute time."""
        words = memoryview(data).cast("I")
        for page in range(0, len(words), self.page_size // 4):
            at, end = page + 4, page + 4 + words[page + 2] % 2**27 // 4
            while at < end and words[at] != PADDING:
                kind = words[at] & 31
                if kind == TIME_STAMP:
                    yield at * 4
                at += (2 if kind >= TIME_EXTEND else 1 + words[at + 1] // 4 if kind in (0, PADDING)
                       else 1 + kind)

    def repeated(self, cpu, times):
        for shift in range(0, times * self.period, self.period):
            data = bytearray(self.cpus[cpu])
            for at in range(0, len(data), self.page_size):
                struct.pack_into("<Q", data, at, struct.unpack_from("<Q", data, at)[0] + shift)
            for at in self.stamps[cpu]:
                low, high = struct.unpack_from("<II", data, at)
                high, low = divmod((high << 27 | low >> 5) + shift, 2**27)
                struct.pack_into("<II", data, at, low << 5 | TIME_STAMP, high)
            yield data

    def write_plain(self, path, times=1):
        head = self.file[:10] + b"6" + self.file[11:18] + b"".join(map(self.read_section, HEADERS))
        head += struct.pack("<I", len(self.cpus)) + b"options  \0"
        head += b"".join(struct.pack("<HI", number, len(data)) + data
                         for number, _, data in self.options if number in (CPU_STATS, UNAME))
        head += b"\0\0flyrecord\0"
        start = at = -(-(len(head) + 16 * len(self.cpus)) // self.page_size) * self.page_size
        for data in self.cpus:
            head += struct.pack("<QQ", at, len(data) * times)
            at += len(data) * times
        with open(path, "wb") as out:
            out.write(head.ljust(start, b"\0"))
            for cpu in range(len(self.cpus)):
                out.writelines(self.repeated(cpu, times))
        return path

    def write_zstd(self, path, times):
        """The same file, with longer data appended and its table of CPUs pointed at that."""
        out, step = bytearray(self.file), self.page_size * PAGES_IN_CHUNK
        for cpu, entry in enumerate(self.table):
            out += bytes(-len(out) % self.page_size)
            start = len(out)
            out += struct.pack("<I", -(-len(self.cpus[cpu]) // step) * times)
            for data in self.repeated(cpu, times):
                for at in range(0, len(data), step):
                    chunk = bytes(data[at:at + step])
                    packed = deflate(chunk)
                    out += struct.pack("<II", len(packed), len(chunk)) + packed
            struct.pack_into("<QQ", out, entry + 4, start, len(out) - start - 4)
        Path(path).write_bytes(out)
        return path


if __name__ == "__main__":
    import sys

    source, folder = Source(sys.argv[1]), Path(sys.argv[2])
    source.write_plain(folder / "plain.dat")
    source.write_plain(folder / "plain-10.dat", 10)
    source.write_zstd(folder / "zstd-10.dat", 10)
