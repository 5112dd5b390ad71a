from concurrent.futures import ThreadPoolExecutor

from tcam.storage import read_bytes, replace_bytes


def test_a_file_that_is_being_replaced_is_read_whole(bucket):
    uri, versions = f"{bucket}/replaced", [bytes([number]) * (1000 + number) for number in range(60)]
    replace_bytes(uri, versions[0])
    with ThreadPoolExecutor(1) as thread:
        writes = [thread.submit(replace_bytes, uri, version) for version in versions]
        while not writes[-1].done():
            assert read_bytes(uri) in versions
    assert read_bytes(uri) == versions[-1]
